teams: [red]
