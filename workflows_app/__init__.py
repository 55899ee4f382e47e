"""pullcord: experiments on Kubernetes that you can always stop and that always clean up."""
