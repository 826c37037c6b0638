---
# Nested groups, anchors, merge keys and every style of scalar.
all:
  hosts: lone
  vars:
    small: &small {cpu: 1, ram: 1}
    medium: {<<: *small, ram: 4}
    large: &large {ram: 8, disk: ssd}
    truths: [yes, No, ON, off, y, n, "yes", tRue]
    nulls: [~, null, Null, "", none]
    literal: |
      one
        two
    folded: >-
      one
      two

      three
    escapes: "tab\t\u00e9\x41"
    quotes: 'it''s'
    wrapped: one
      two
    flush_list:
    - a: 1
    - [b]
    wrapped_list: [
      a, b,
    ]
  children:
    east:
      children:
        web: &web
          hosts:
            w[1:2]:2222: {<<: [*small, *large], cpu: 2}
          vars: *large
    copy: *web
    ungrouped:
      hosts:
        w1:
        stray:
...
