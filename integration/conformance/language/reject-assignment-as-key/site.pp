$list = [1]
notice($list[$i = 0])
