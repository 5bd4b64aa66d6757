"""The `skillx` program."""


def main() -> None:
    from skillx.cli.app import run

    run()


if __name__ == "__main__":
    main()
