"""What Planroom does for a trigger's owner, with nobody there.

A firing is first *recorded*, in a short transaction under its trigger's lock: by `due`, `watching`
or `webhooks`. It is then *started*, which may be slow, and ends in the transaction that saves its
run. `clock` keeps both going.
"""
