"""`python -m limbwise_service` is `limbwise`."""

from limbwise_service.cli import main

if __name__ == "__main__":
    main()
