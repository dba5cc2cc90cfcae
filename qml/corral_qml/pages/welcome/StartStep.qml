import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: step

    required property var vm

    spacing: Theme.m
    Component.onCompleted: create.forceActiveFocus()

    Image {
        Layout.alignment: Qt.AlignHCenter
        source: "image://icon/corral"
        sourceSize: Qt.size(64, 64)
    }
    Paragraph {
        text: qsTr("Welcome to Corral")
        size: Theme.amount
        strong: true
        color: Theme.text
        lineHeight: 1
        horizontalAlignment: Text.AlignHCenter
    }
    Paragraph {
        Layout.bottomMargin: Theme.m
        text: qsTr("Your agents spend within limits that you set.\nAnything more waits for your yes.")
        size: Theme.heading
        horizontalAlignment: Text.AlignHCenter
    }
    Option {
        id: create
        text: qsTr("Create new keys")
        explanation: qsTr("Takes two minutes, a pen and paper.")
        symbol: "key-round"
        primary: true
        onClicked: step.vm.create()
    }
    Option {
        text: qsTr("Restore from 24 words")
        explanation: qsTr("You have used Corral before.")
        symbol: "history"
        onClicked: step.vm.restore()
    }
    Option {
        text: qsTr("Join as a second computer")
        explanation: qsTr("Watch, deny and freeze from here, without your words.")
        symbol: "laptop"
        onClicked: step.vm.join()
    }
    Option {
        visible: Qt.platform.os !== "windows"
        text: qsTr("Try the demo")
        explanation: qsTr("Scripted agents and play money, in a window of their own.")
        symbol: "play"
        enabled: !step.vm.view.busy
        onClicked: step.vm.demo()
    }
    TaskStatus {
        view: step.vm.view
    }
}
