"""`streamlit run app.py` starts the app."""

import streamlit as st

from spanscope.app import server

# Streamlit imports this file once to serve `app`, then executes it as `__main__` on every rerun.
if __name__ == "__main__":
    from spanscope.app.main import main

    main()
else:
    app = st.App(
        __file__, routes=server.build_routes(), middleware=server.build_middleware(), lifespan=server.run_startup_tasks
    )
