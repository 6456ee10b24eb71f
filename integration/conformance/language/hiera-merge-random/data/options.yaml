lookup_options:
  k0: {"merge": "deep"}
  k1: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k2: {"merge": "deep"}
  k3: {"merge": {"strategy": "deep", "merge_hash_arrays": true}}
  k4: {"merge": "deep"}
  k5: {"merge": "hash"}
  k6: {"merge": {"strategy": "deep", "merge_hash_arrays": true}}
  k7: {"merge": "deep"}
  k8: {"merge": "deep"}
  k9: {"merge": {"strategy": "deep", "merge_hash_arrays": true}}
  k10: {"merge": "unique"}
  k11: {"merge": "hash"}
  k12: {"merge": {"strategy": "deep", "merge_hash_arrays": true}}
  k13: {"merge": {"strategy": "deep", "sort_merged_arrays": true}}
  k14: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k15: {"merge": {"strategy": "deep", "merge_hash_arrays": true}}
  k16: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k17: {"merge": "deep"}
  k18: {"merge": "hash"}
  k19: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k20: {"merge": {"strategy": "deep", "sort_merged_arrays": true}}
  k21: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k22: {"merge": "hash"}
  k23: {"merge": "hash"}
  k24: {"merge": {"strategy": "deep", "sort_merged_arrays": true}}
  k25: {"merge": {"strategy": "deep", "sort_merged_arrays": true}}
  k26: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k27: {"merge": "deep"}
  k28: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k29: {"merge": "deep"}
  k30: {"merge": "hash"}
  k31: {"merge": "hash"}
  k32: {"merge": "hash"}
  k33: {"merge": "deep"}
  k34: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k35: {"merge": "unique"}
  k36: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k37: {"merge": "deep"}
  k38: {"merge": {"strategy": "deep", "merge_hash_arrays": true}}
  k39: {"merge": {"strategy": "deep", "sort_merged_arrays": true}}
  k40: {"merge": "hash"}
  k41: {"merge": {"strategy": "deep", "sort_merged_arrays": true}}
  k42: {"merge": "hash"}
  k43: {"merge": {"strategy": "deep", "sort_merged_arrays": true}}
  k44: {"merge": "hash"}
  k45: {"merge": {"strategy": "deep", "sort_merged_arrays": true}}
  k46: {"merge": {"strategy": "deep", "sort_merged_arrays": true}}
  k47: {"merge": {"strategy": "deep", "sort_merged_arrays": true}}
  k48: {"merge": "deep"}
  k49: {"merge": "deep"}
  k50: {"merge": "hash"}
  k51: {"merge": "hash"}
  k52: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k53: {"merge": "hash"}
  k54: {"merge": "hash"}
  k55: {"merge": "deep"}
  k56: {"merge": "deep"}
  k57: {"merge": "deep"}
  k58: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k59: {"merge": {"strategy": "deep", "sort_merged_arrays": true}}
  k60: {"merge": "deep"}
  k61: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k62: {"merge": {"strategy": "deep", "merge_hash_arrays": true}}
  k63: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k64: {"merge": "deep"}
  k65: {"merge": "deep"}
  k66: {"merge": "hash"}
  k67: {"merge": {"strategy": "deep", "merge_hash_arrays": true}}
  k68: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k69: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k70: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k71: {"merge": "deep"}
  k72: {"merge": "deep"}
  k73: {"merge": "deep"}
  k74: {"merge": "hash"}
  k75: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k76: {"merge": {"strategy": "deep", "knockout_prefix": "--"}}
  k77: {"merge": "unique"}
  k78: {"merge": "deep"}
  k79: {"merge": "deep"}
