job:
  on: push
