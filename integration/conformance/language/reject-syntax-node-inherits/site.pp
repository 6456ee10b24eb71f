node a {}
node default inherits a {}
