kind: mixin
name: tabbed
functions:
	one(): 1 + 0
