notice(join([1], ',',))
notice([1].join(
  ',',
))
