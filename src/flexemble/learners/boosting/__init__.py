"""Flexible boosters: XGBoost with hyperparameters per tree."""
