case 1 {
  default: { notice(1) }
  default: { notice(2) }
}
