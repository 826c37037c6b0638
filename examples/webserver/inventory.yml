# Put in your own hosts, repository and key.
web:
  hosts:
    web-[1:2].example.com:
  vars:
    repository: https://git.example.com/app.git
    admins:
      - name: deploy
        key: "ssh-ed25519 YOUR-PUBLIC-KEY"
