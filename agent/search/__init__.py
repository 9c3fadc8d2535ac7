"""The search mission: belief, planners, fusion, policies and the contact protocol."""
