# Takes code from the documentation when the build is configured, so that the tests need no source
# tree when they run.

# Gives the text of a page, and configures again whenever that changes.
function(read_page page out)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${page})
  file(READ ${PROJECT_SOURCE_DIR}/${page} text)
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# Sets NAME_1, NAME_2 and so on to the blocks of C++ in the text, and NAME_count. Code has
# semicolons, so it cannot be a list.
function(cpp_blocks text name)
  set(count 0)
  while(text MATCHES "```cpp\n(.*)")
    math(EXPR count "${count} + 1")
    set(text "${CMAKE_MATCH_1}")
    string(FIND "${text}" "```" end)
    string(SUBSTRING "${text}" 0 ${end} code)
    set(${name}_${count} "${code}" PARENT_SCOPE)
  endwhile()
  set(${name}_count ${count} PARENT_SCOPE)
endfunction()
