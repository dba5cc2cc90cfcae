"""Work with other agents: quorums, routing and paid tasks, all of it carried by mail."""
