import os

_PRODUCT = ("PLANROOM_", "OPENAI_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL", "DEFAULT_FROM_EMAIL")


def without_product_variables():
    """So that no test can reach a developer's real models, mail or data."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_PRODUCT)}
    # Tests start many servers, each of which would compile the product anew.
    kept.pop("PYTHONDONTWRITEBYTECODE", None)
    return {**kept, "PLANROOM_ENV_FILE": os.devnull, "NO_PROXY": "127.0.0.1,localhost"}
