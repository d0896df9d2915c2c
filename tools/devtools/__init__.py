"""The parts of ./dev. They use only the standard library, since they run before any set-up."""
