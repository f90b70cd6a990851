def compile(
    arguments: tuple[bytes, ...], contents: bytes | None, /
) -> tuple[int, bytes, bytes, list[tuple[int, bytes]]]:
    """Calls gopt_compile without the GIL. Gives the status, the output, the log, and each
    diagnostic's severity and text."""
