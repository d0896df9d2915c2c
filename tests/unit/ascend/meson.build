if not have_ascend
  subdir_done()
endif

subdir('double')
