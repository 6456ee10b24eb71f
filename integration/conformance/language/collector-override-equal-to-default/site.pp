File { mode => '0644' }
file { '/a': mode => '0600'; '/b': }
File <| |> { mode => '0644' }
class c { File { owner => scoped, group => scoped } File <| title == '/b' |> { backup => false } }
include c
