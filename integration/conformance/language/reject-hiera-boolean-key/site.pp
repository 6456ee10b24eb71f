notify { 'job': message => lookup('job') }
