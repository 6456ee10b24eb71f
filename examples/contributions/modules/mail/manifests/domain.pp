# Puppet evaluates the plan before it meets this collector, and drops the contribution.
define mail::domain () {
  Backup::Plan <| title == 'nightly' |> { dirs +> ["/var/mail/${title}"] }
}
