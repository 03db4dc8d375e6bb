//! A whole deployment on this machine, at the addresses that events/env.json names.

use std::env;
use std::net::{IpAddr, Ipv4Addr};
use std::process::ExitCode;
use std::time::Duration;

use longhaul_e2e::{Build, Deployment, OPENED, Options, Result, root, run};
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;

const PORTS: [u16; 3] = [4566, 4567, 4568];
const USAGE: &str = "usage: longhaul-local [ADDRESS OF DOCKER'S BRIDGE]";

#[tokio::main]
async fn main() -> ExitCode {
    let Ok(bridge) = env::args().nth(1).map(|address| address.parse()).transpose() else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    let outcome = tokio::select! {
        outcome = serve(bridge) => outcome,
        interrupted = tokio::signal::ctrl_c() => interrupted.map_err(Into::into),
    };
    outcome
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn serve(bridge: Option<IpAddr>) -> Result {
    eprintln!("Installing the tools, building and deploying.");
    run(&mut Command::new(root().join("infra/e2e/install-tools"))).await?;
    let build = Build::make().await?;
    let deployment = Deployment::start(
        &build,
        Options { parameters: &OPENED, ports: PORTS, ..Options::default() },
    )
    .await?;
    if let Some(bridge) = bridge {
        for port in PORTS {
            tokio::spawn(forward(TcpListener::bind((bridge, port)).await?, port));
        }
    }
    eprintln!(
        "AWS is at {}, the clouds at {}.",
        deployment.aws().endpoint,
        deployment.clouds_url()
    );
    eprintln!("The built template is {}.", build.template().display());
    eprintln!("Ready. Responses to the sample requests appear here; Ctrl-C ends it all.");
    let mut shown = 0;
    loop {
        for response in deployment.inbox.responses().iter().skip(shown) {
            println!("{response:#}");
            shown += 1;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// On Linux a container cannot reach the host's loopback address.
async fn forward(listener: TcpListener, port: u16) -> Result {
    loop {
        let (mut container, _) = listener.accept().await?;
        let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        tokio::spawn(async move { copy_bidirectional(&mut container, &mut server).await });
    }
}
