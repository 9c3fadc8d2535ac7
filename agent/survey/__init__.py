"""The survey: a thresholding bandit that labels every cell, with a bound on the chance of any error."""
