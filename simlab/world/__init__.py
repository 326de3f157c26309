"""The fake models, tools, checks and people, and the record of what really happened.

Objects made for each run never refer to each other in a circle. `mypyc_attr` says so, which lets
the compiled build keep them from the garbage collector and reuse their memory.
"""
