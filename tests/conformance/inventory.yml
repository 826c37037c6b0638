# Only `here` is planned. The others are read.
all:
  vars:
    title: "naïve ☃"
  children:
    web:
      children:
        here:
          hosts:
            "@local":
              port: 8080
              offset: -3
              ratio: 0.25
              debug: true
              nothing: null
              tags: [a, b]
              limits: { soft: 1, hard: 2 }
    db:
      hosts:
        db-1: { port: 5432 }
        db-2: { port: 5433 }
