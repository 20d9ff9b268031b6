"""Every change to a project: `Project`'s edit methods, one file a topic, and the rules behind them."""
