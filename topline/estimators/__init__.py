"""From traits to the numbers that farms act on, each with an interval."""
