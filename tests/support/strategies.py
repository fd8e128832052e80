from hypothesis import strategies as st

decimals = st.decimals(-(10**12), 10**12, places=2)
scalars = (
    st.none() | st.booleans() | st.integers(-(10**20), 10**20) | decimals | st.text(max_size=20)
)
json_values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=8), inner, max_size=4)
    ),
    max_leaves=12,
)
