node web01.example.com, 'other', { notify { 'dotted': } }
node 10.0.0.1 { notify { 'no': } }
node /web/ { notify { 'regex': } }
