file { '/a': }

File <| |> { nope => 1 }
