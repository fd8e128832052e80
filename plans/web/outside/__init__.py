"""The page of somebody outside, and the page on which a reviewer asks them."""
