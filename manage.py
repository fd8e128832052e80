#!/usr/bin/env python
from agentsite.command import main

if __name__ == "__main__":
    main()
