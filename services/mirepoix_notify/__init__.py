"""An alert reaches people and appliances."""
