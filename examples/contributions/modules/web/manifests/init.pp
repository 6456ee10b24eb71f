class web {
  Backup::Plan <| title == 'nightly' |> { dirs +> ['/srv/www'], days => 30 }
}
