# No node definitions: the data says which classes a node has.
