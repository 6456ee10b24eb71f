define backup::plan (Array[String] $dirs, Integer $days = 7) {
  notify { "${title} keeps ${dirs.join(' ')} for ${days} days": }
}
