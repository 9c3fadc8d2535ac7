"""Time in the medium is whole microseconds from the mission's first step."""

SECOND_US = 1_000_000
HOUR_US = 3600 * SECOND_US
NEVER = 1 << 62
