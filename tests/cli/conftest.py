from tests.support.shop import module_server, shop  # noqa: F401
