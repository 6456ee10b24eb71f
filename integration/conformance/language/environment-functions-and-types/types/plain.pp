type Plain = Integer
