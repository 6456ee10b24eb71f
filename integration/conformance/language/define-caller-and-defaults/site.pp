include m
Notify { withpath => true }
m::d { 'top': }
