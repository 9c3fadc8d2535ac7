"""What runs on a robot: belief, fusion, planners, policies, contact protocol and process loop."""
