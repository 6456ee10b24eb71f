# The data is random. Text shows the order of keys, and 1 apart from 1.0.
Integer[0, 79].each |$i| { notify { "k${i}": message => String([lookup("k${i}", undef, undef, 'absent')], '%p') } }
