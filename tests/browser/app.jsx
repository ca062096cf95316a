// A small application of Stream's own components. The page's query says who is signed in, and where the server is.
import React from "react";
import { render } from "react-dom";
import { Activity, FlatFeed, LikeButton, NotificationDropdown, StreamApp } from "react-activity-feed";
import "react-activity-feed/dist/index.css";

const { url, key, token } = Object.fromEntries(new URLSearchParams(location.search));
const options = { urlOverride: { api: `${url}/api/` }, fayeUrl: `${url}/faye` };

const Post = ({ activity }) => (
  <Activity
    activity={activity}
    Footer={<LikeButton activity={activity} targetFeeds={[`notification:${activity.actor.id}`]} />}
  />
);

render(
  <StreamApp apiKey={key} appId="1" token={token} options={options}>
    <NotificationDropdown notify />
    <FlatFeed feedGroup="timeline" Activity={Post} notify options={{ limit: 2 }} />
  </StreamApp>,
  document.querySelector("main"),
);
