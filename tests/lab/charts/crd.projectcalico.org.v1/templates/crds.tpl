{{ .Files.Get "files/installations.json" }}
