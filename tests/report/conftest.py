from tests.cli.conftest import call, write

__all__ = ["call", "write"]
