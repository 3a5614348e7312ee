"""Pictures and wording from plain numbers, for the report and for the estimators' plots."""
