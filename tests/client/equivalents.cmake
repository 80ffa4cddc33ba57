# Writes equivalents.inc, the body of a function, from the last section of docs/operations.md: its
# block of C++, and then a list of its tables' rows. A row of any other form does not compile.
block()
  read_page(docs/operations.md text)
  string(REGEX MATCH "\n## From Thrust and CUB\n.*" text "${text}")

  cpp_blocks("${text}" inputs)
  set(body "${inputs_1}return {\n")
  string(REGEX MATCHALL "\n\\|[^\n]*" rows "${text}")
  list(FILTER rows EXCLUDE REGEX "(\\| Gives |\\|---)\\|$")
  foreach(row IN LISTS rows)
    string(REGEX REPLACE "^\n\\| ([^|]*) \\|[^|]*\\| `([^`]*)` \\| ([^|]*) \\|$"
                         "    {\"\\1\", \"\\2\", \\2, {\\3}}," row "${row}")
    string(APPEND body "${row}\n")
  endforeach()
  file(CONFIGURE OUTPUT equivalents.inc CONTENT "@body@};\n" @ONLY)
endblock()
