repo:
  namespace: ck_jit
  api: v2.2
