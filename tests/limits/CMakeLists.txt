# A sanitizer takes more memory than the caps allow.
foreach(name library engine commands)
  fw_add_python_test(${name} LABELS unsanitized)
endforeach()
